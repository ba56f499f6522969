"""More facts about a supervised model. Each module has `add(run, trained)`, which writes into `trained`."""
