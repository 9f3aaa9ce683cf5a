"""What every part of the simulator uses: settings, numerics and workers."""
