"""Series in time: their clock and seasons, the methods that continue them, and backtests."""
