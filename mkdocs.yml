site_name: plausibly
site_description: Know when to trust a model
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
  - migrating.md
  - Worked jobs:
      - jobs/review-queue.md
      - jobs/forecast.md
      - jobs/pretrained-network.md
  - Which answers can I rule out?:
      - guides/classification.md
      - guides/regression.md
      - guides/evaluation.md
      - guides/full-conformal.md
      - guides/bayes.md
      - guides/federation.md
  - How likely is this one to be right?:
      - Probabilities: guides/probabilities.md
      - guides/abstention.md
      - guides/decisions.md
      - guides/active-learning.md
  - How likely is it to exceed 100?:
      - guides/distributions.md
  - Can I promise this recall?:
      - guides/risk.md
  - Does it still hold today?:
      - guides/streams.md
  - What does the model not know?:
      - guides/credal-sets.md
      - guides/learning.md
  - With your tools:
      - guides/scikit-learn.md
      - guides/command-line.md
      - guides/pytorch-jax.md
      - guides/dask.md
      - guides/figures.md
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
      - Experiments:
          - experiments/index.md
          - experiments/selective-classification.md
          - experiments/probabilities.md
          - experiments/active-learning.md
          - experiments/ensembles.md
          - experiments/learning.md
          - experiments/foreign-inputs.md
          - experiments/regression.md
          - experiments/adaptive-widths.md
          - experiments/conformal-bayes.md
          - experiments/federation.md
          - experiments/risk-control.md
          - experiments/streams.md
          - experiments/two-sample-tests.md
      - theory.md
      - guides/laws.md
  - architecture.md
