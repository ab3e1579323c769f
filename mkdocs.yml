site_name: OBSR Explorer
site_description: Predict across a city, and find out which embedding of its places does that best.
site_dir: build/site
strict: true
hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: mkdocs
  color_mode: auto
  navigation_depth: 2
  # It would come from the web.
  highlightjs: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: { permalink: true }

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/judge.md
      - tutorials/map.md
      - tutorials/hotspots.md
      - tutorials/trip.md
  - How to:
      - benchmark.md
      - cityrep.md
      - own-work.md
      - maps.md
      - addresses.md
      - hotspots.md
      - data.md
      - sources.md
      - dashboard.md
      - command.md
      - python.md
      - citycube.md
  - Background:
      - method.md
      - results.md
      - performance.md
      - glossary.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - formats.md
      - architecture.md
