"""What every layer needs: arrays, argument checks, files and messages."""
