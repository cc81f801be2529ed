"""The `backtest` flow."""

from cautious.jobs import backtesting

from .wrapping import flow_of

backtest = flow_of(backtesting.backtest, "backtest")
