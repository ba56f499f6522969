"""Association rules: baskets, mining and suggestions."""
