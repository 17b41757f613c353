site_name: plausibly
site_description: Conformal prediction, and the credal sets behind it
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
exclude_docs: "*.py*"
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            extensions: [docs/reference/api/docstrings.py]
            filters:
              - "!^_"
              - "!^(describe|restore|of_scores|group_codes|relative_weights|warn_if_vacuous)$"
              - "!^(inputs|part_count|sides|concatenate|get_metadata_routing)$"
            members_order: source
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - methods.md
  - Guides:
      - guides/classification.md
      - guides/regression.md
      - guides/distributions.md
      - guides/scikit-learn.md
      - guides/command-line.md
      - guides/evaluation.md
      - guides/probabilities.md
      - guides/abstention.md
      - guides/risk.md
      - guides/active-learning.md
      - guides/streams.md
      - guides/figures.md
      - guides/credal-sets.md
      - guides/decisions.md
      - guides/full-conformal.md
      - guides/bayes.md
      - guides/federation.md
      - guides/dask.md
      - guides/pytorch-jax.md
      - guides/laws.md
      - migrating.md
  - Reference:
      - API:
          - reference/api/plausibly.md
          - reference/api/credal.md
          - reference/api/methods.md
          - reference/api/tools.md
      - reference/commands.md
      - reference/tables.md
      - reference/saved-format.md
      - reference/saved-probabilities.md
      - reference/summary-format.md
      - reference/stream-format.md
  - Evidence:
      - performance.md
      - performance-by-feature.md
      - Experiments:
          - experiments/index.md
          - experiments/selective-classification.md
          - experiments/probabilities.md
          - experiments/active-learning.md
          - experiments/ensembles.md
          - experiments/foreign-inputs.md
          - experiments/regression.md
          - experiments/adaptive-widths.md
          - experiments/conformal-bayes.md
          - experiments/federation.md
          - experiments/risk-control.md
          - experiments/streams.md
          - experiments/two-sample-tests.md
      - theory.md
  - architecture.md
