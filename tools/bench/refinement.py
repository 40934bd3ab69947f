"""DECOLOR and segment."""


def decolor_and_segment(footage, table):
    """x"""
