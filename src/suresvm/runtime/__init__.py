"""What computing needs from the machine: compilation, threads, memory and progress."""
