from helper import AT


def place(view):
    return 0


def call(view):
    return view.totals[view.pending] >= AT
