site_name: splunk-env
site_description: A fast self-play toolkit for the card game Splunk ("over 21")
strict: true
use_directory_urls: false  # Links then also work when the pages are opened as files.

theme:
  name: material
  font: false  # The site loads nothing from the network.
  palette:
    primary: teal
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks:
  - tools/mkdocs_hooks.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, experiments]
          options:
            docstring_section_style: table
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

not_in_nav: |
  /examples/

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/train-an-agent.md
      - guides/use-your-own-algorithm.md
      - guides/train-in-jax.md
      - guides/write-a-bot.md
      - guides/run-a-class-league.md
      - guides/analyse-house-rules.md
  - Explanations:
      - explanations/strategy.md
      - explanations/search.md
      - explanations/td-learning.md
      - explanations/ppo.md
      - explanations/memory-benchmark.md
      - explanations/solver.md
      - explanations/perfect-play.md
      - explanations/statistics.md
      - explanations/performance.md
      - architecture.md
  - Reference:
      - reference/rules.md
      - reference/built-in-bots.md
      - reference/bot-files.md
      - reference/matches.md
      - reference/tournaments.md
      - reference/feedback.md
      - reference/training.md
      - reference/settings.md
      - reference/analysis.md
      - reference/play.md
      - reference/environments.md
      - reference/toolkits.md
      - reference/files.md
      - reference/commands.md
      - reference/installing.md
      - reference/glossary.md
  - Python reference:
      - reference/api/game.md
      - reference/api/environments.md
      - reference/api/agents.md
      - reference/api/experiments.md
