"""The recipes that a search space stands for."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from fitserve.catalogue import Impossible, Part
from fitserve.catalogue.entry import Params
from fitserve.errors import InvalidSpec, suggest
from fitserve.learning.context import Recipe
from fitserve.learning.resolving import PARTS, resolve_recipe
from fitserve.schemas.spec import Range, Search

TRIALS = 10
MOST_VALUES = 2000
MOST_TRIED_AT_SUBMIT = 2000
DRAWS_PER_TRIAL = 20
SPACE = "search", "space"

Check = Callable[[Recipe], None]
"""Raises `Impossible` for a recipe that cannot be fitted on the table at hand."""


@dataclass(frozen=True)
class Proposal:
    params: Params
    recipe: Recipe | None
    error: str | None = None
    """Why there is no recipe."""


def key(value: Any) -> str:
    """Equal for equal JSON values."""
    return json.dumps(value, sort_keys=True)


def by_kind(parts: list[Part]) -> dict[str, Part]:
    """The second part of one kind is `kind_2`."""
    named, seen = {}, Counter[str]()
    for part in parts:
        seen[part["kind"]] += 1
        named[part["kind"] + (f"_{seen[part['kind']]}" if seen[part["kind"]] > 1 else "")] = part
    return named


def slots(recipe: Recipe) -> dict[str, tuple[dict[str, Any], str]]:
    """Each name that a search may set, with the place in the recipe that holds its value."""
    settings = recipe["preprocessing"]
    found = {name: (settings, name) for name in ("impute", *PARTS)}

    def add(prefix: str, part: Part) -> None:
        for name, value in part["params"].items():
            found[prefix + name] = part["params"], name
            inside = by_kind(value) if name == "estimators" else {name: value} if name.endswith("estimator") else {}
            for label, member in inside.items():
                if member:
                    add(f"{prefix}{label}.", member)

    for label, part in ({name: settings[name] for name in PARTS} | by_kind(settings["steps"])).items():
        add(f"{label}.", part)
    add("", recipe["estimator"])
    return found


def with_params(recipe: Recipe, params: Params, task: str) -> Recipe:
    """A resolved recipe with other values for some of `param`, `step.param`, `estimator.param`, `scale` and so on."""
    # A whole part is replaced, and filled in, before the parameters inside it are set.
    for depth in sorted({name.count(".") for name in params}):
        recipe = json.loads(json.dumps(recipe))
        places = slots(recipe)
        for name in (name for name in params if name.count(".") == depth):
            if name not in places:
                raise InvalidSpec(f"There is no parameter {name!r:.80}. {suggest(name, places)}", loc=(*SPACE, name))
            holder, field = places[name]
            holder[field] = params[name]
        if params.get("impute") == "drop_rows":
            raise InvalidSpec("'drop_rows' changes the rows that are scored, so it cannot be searched.", loc=SPACE)
        recipe = resolve_recipe(recipe, task)
    return recipe


def grid_size(search: Search) -> float:
    sizes = [len(values) if isinstance(values, list) else 0 for values in search.space.values()]
    return math.prod(sizes) or math.inf


def count_candidates(search: Search) -> int:
    return int(min(search.trials or math.inf, grid_size(search)))


def is_whole(name: str, span: Range, recipe: Recipe, task: str) -> bool:
    """Whether a range stands for whole numbers: its ends are whole, and the parameter takes no fraction there."""
    if not (isinstance(span.low, int) and isinstance(span.high, int)):
        return False
    try:
        with_params(recipe, {name: float(span.high)}, task)
    except InvalidSpec as error:
        return not isinstance(error, Impossible)
    return False


def draw(values: list[Any] | Range, whole: bool, random: np.random.Generator) -> Any:
    if isinstance(values, list):
        return values[random.integers(len(values))]
    low, high = values.low, values.high + whole
    value = math.exp(random.uniform(math.log(low), math.log(high))) if values.log else random.uniform(low, high)
    return min(max(math.floor(value) if whole else float(value), values.low), values.high)


def settings_of(search: Search, recipe: Recipe, task: str, seed: int) -> Iterator[Params]:
    """The whole grid, or distinct draws from it."""
    space, wanted = dict(sorted(search.space.items())), count_candidates(search)
    if wanted == grid_size(search):
        yield from (dict(zip(space, values, strict=True)) for values in product(*space.values()))
        return
    whole = {name: isinstance(span, Range) and is_whole(name, span, recipe, task) for name, span in space.items()}
    random, seen = np.random.default_rng(seed), set()
    for _ in range(DRAWS_PER_TRIAL * wanted):
        params = {name: draw(values, whole[name], random) for name, values in space.items()}
        if key(params) not in seen:
            seen.add(key(params))
            yield params
        if len(seen) == wanted:
            return


def propose(search: Search, recipe: Recipe, task: str, seed: int, check: Check | None = None) -> Iterator[Proposal]:
    """The candidates of a resolved search over a resolved recipe."""
    for params in settings_of(search, recipe, task, seed):
        try:
            made = with_params(recipe, params, task)
            if check:
                check(made)
        except InvalidSpec as error:
            yield Proposal(params, None, error.detail)
        else:
            yield Proposal(params, made)


def resolve_search(
    search: Search, recipe: Recipe, task: str, seed: int, most: int, check: Check | None = None
) -> Search:
    """Check a search at submit, and fill in `trials`. `most` is the number of candidates that the limit allows."""
    ranges = grid_size(search) == math.inf
    if search.method == "grid" and (ranges or search.trials):
        raise InvalidSpec("A grid takes lists of values and no `trials`. Use the method 'random'.", loc=("search",))
    if search.trials is None and (ranges or search.method == "random"):
        search = search.model_copy(update={"trials": TRIALS})
    if count_candidates(search) > most:
        detail = f"This search needs more fits than the limit, which allows {most:,} candidates on these splits."
        raise InvalidSpec(f"{detail} Use fewer values, `trials` or splits.", loc=("search",))
    listed = {name: v if isinstance(v, list) else [v.low, v.high] for name, v in search.space.items()}
    if sum(map(len, listed.values())) > MOST_VALUES:
        raise InvalidSpec(f"A search may list {MOST_VALUES:,} values. Use a range with `trials`.", loc=SPACE)
    for name, values in listed.items():
        owners = {owner: listed[owner][0] for owner in listed if name.startswith(f"{owner}.")}
        for value in values:
            with suppress(Impossible):
                with_params(recipe, owners | {name: value}, task)
    errors = []
    for proposal in islice(propose(search, recipe, task, seed, check), MOST_TRIED_AT_SUBMIT):
        if proposal.recipe:
            return search
        errors.append(proposal.error)
    if len(errors) < MOST_TRIED_AT_SUBMIT:
        raise InvalidSpec(f"No candidate can be fitted. {errors[0]}", loc=SPACE)
    return search
