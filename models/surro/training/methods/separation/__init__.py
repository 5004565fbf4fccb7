"""Building a network by separating its inputs, with linear algebra in place of descent.

Most functions that come from physics or engineering have low rank: however their inputs are split in two, they are a
short sum of products of a function of one part and a function of the other. So each input gets a few basis functions,
made of tanh units (`axis`); inputs are paired up a binary tree (`pairing`); and each node keeps the few combinations of
products of its children's bases that matter (`tree`). A product is a difference of squares, so the whole is one MLP
(`assembly`). It takes a fraction of a second and reaches rounding error, but needs its own choice of points and fails
on kinks and jumps that lie across the axes.

The tree is the hierarchical Tucker format, learnt from the leaves up as in Nouy, "Higher-order principal component
analysis for the approximation of tensors in tree-based low-rank formats" (2019).
"""
