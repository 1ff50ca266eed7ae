"""Growth from histograms, for tables that are large, on disk or on a cluster.

Glossary:
    bin        a range of an ordered column, or one level; missing values have the last
    shard      one part of the table, with each cell as the number of its bin
    histogram  the statistics of a node's rows: first of all, then of each bin of each column
    round      one request to every shard for the histograms of some nodes: as a rule, a level
    heir       a node's heaviest child, whose histogram is its parent's less its siblings'

Weights are rounded to a grid on which every sum is exact, about 2^-52 of their total. So counts are
the same in whatever order they are merged, and nothing is left over by a subtraction.
"""
