"""Small tables from the literature."""

import polars as pl


def table(text):
    """Rows of words. Each column's levels are declared in the order of their first appearance."""
    names, *rows = (line.split() for line in text.strip().splitlines())
    columns = {}
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        cells = [None if cell == "?" else cell for cell in cells]
        levels = [level for level in dict.fromkeys(cells) if level]
        numeric = all(level.isdigit() for level in levels)
        columns[name] = pl.Series(cells).cast(pl.Int64 if numeric else pl.Enum(levels))
    return pl.DataFrame(columns)


# Quinlan (1986).
WEATHER = table("""
outlook  temperature humidity windy play
sunny    hot  high   calm  no
sunny    hot  high   windy no
overcast hot  high   calm  yes
rainy    mild high   calm  yes
rainy    cool normal calm  yes
rainy    cool normal windy no
overcast cool normal windy yes
sunny    mild high   calm  no
sunny    cool normal calm  yes
rainy    mild normal calm  yes
sunny    mild normal windy yes
overcast mild high   windy yes
overcast hot  normal calm  yes
rainy    mild high   windy no
""")
WEATHER_NUMERIC = WEATHER.with_columns(
    temperature=pl.Series([85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71]),
    humidity=pl.Series([85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91]),
)

FUNDS = table("""
fund    interest cash tension value
chips   high   high medium medium
chips   low    high medium high
chips   medium low  high   low
gold    high   high medium high
gold    low    high medium medium
gold    medium low  high   medium
housing high   high medium low
housing low    high medium high
housing medium low  high   low
""")

AIRCRAFT = table("""
engine    wing_position wing_shape tail bulges type
propeller high straight conventional under_wings  C130
jet       high swept    T            over_wings   C141
jet       high swept    T            none         C5A
jet       low  swept    conventional over_cockpit B747
""")
