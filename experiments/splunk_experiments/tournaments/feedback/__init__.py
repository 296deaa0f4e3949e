"""A page for each entrant of a tournament, which says why it lost. Start with `writing`.

1. `sample` chooses a few of each entrant's games.
2. `decisions` chooses a judge for the entrant, and has it value every decision in those games.
3. `habits` finds the simple changes of rule that would have gained most, and `calls` compares the
   entrant's calls with the judge's.
4. `play` puts those together with the entrant's worst mistakes.
5. `forfeits` removes from an entrant's errors anything that may be another student's.
6. `writing` fills the template `page.html`, whose pictures are in `drawings.html`.

The pictures are HTML and inline SVG, because drawing with Matplotlib for each of 200 entrants would
take longer than their games.
"""
