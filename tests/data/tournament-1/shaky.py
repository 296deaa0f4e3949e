def place(view):
    return 0


def call(view):
    if view.stock > 40:
        raise ValueError("too many cards")
    return view.totals[0] > 21
