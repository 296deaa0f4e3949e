raise RuntimeError("unfinished")
