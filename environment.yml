# From the root of a clone: conda env create -f environment.yml
name: alcore
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - chardet>=7.4.3
  - filelock>=3.12
  - ipykernel>=6.17,!=7.0.*
  - jinja2>=3.1.2
  - joblib>=1.5
  - jupyterlab>=4
  - lazy-loader>=0.4
  - llvmlite
  - matplotlib-base>=3.8
  - nbformat>=5.9
  - nbval>=0.11
  - nltk>=3.9.1
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pooch>=1.8
  - psutil>=5.9.5
  - pyyaml>=6
  - regex>=2024.4.16
  - requests>=2.31
  - scikit-learn>=1.6
  - scipy>=1.15
  - seaborn>=0.13.2
  - tabulate>=0.9
  - tqdm>=4.66
  - pip
  - pip:
      - sentencex>=1.0.32,<2  # which conda-forge lacks
      - -e .
