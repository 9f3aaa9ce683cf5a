"""The environments and tables of `arlpy.uwapm`, which is slow to import and so is imported late."""
