"""The functions that `import uwabench` offers where they join several layers."""
