"""One tree grower, its pruners, and the methods that are presets of them."""
