def place(view):
    return view.totals.index(min(view.totals))


def call(view):
    return view.totals[view.pending] > 18
