"""Discount 1, where no contraction bounds the error."""
