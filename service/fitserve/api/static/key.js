// The start-up link carries the key in its fragment, which a browser never sends. It is kept for this tab only.
const ITEM = "fitserve-key";

export function rememberKey(key) {
  sessionStorage.setItem(ITEM, key);
}

export function currentKey() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("key");
  if (linked) {
    rememberKey(linked);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem(ITEM);
}
