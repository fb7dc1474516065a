"""From predictions to shares over time: `ctprep sample` and `ctprep trends`.

`sample` writes the file that a person labels. `gold` reads it back, and `evidence` joins it with
the counts of the predictions. `randomness` looks for signs that it is no random sample.
`estimates` applies the formulas of `intervals`, and `trends` writes the `results` with their
`figure` and `report`.
"""
