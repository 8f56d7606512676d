"""Percentiles of usual intake by sex, from two days' recalls: python examples/usual_intake.py FILE

The CSV file has the columns female (0 or 1), total_g1 and total_g2.
"""

import sys

import pandas as pd

import mismeasure as mm

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]

model = mm.Model("total ~ female", measured={"total": mm.Replicates("total_g1", "total_g2")})
fit = model.fit(pd.read_csv(sys.argv[1]), seed=1)
print(fit)
tables = {sex: fit.quantiles("total", LEVELS, given={"female": code}) for code, sex in enumerate(("men", "women"))}
print(pd.concat({sex: table.set_index("q") for sex, table in tables.items()}).round())
