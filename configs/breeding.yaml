# The second job of docs/tutorial.md on the SIMULATED sample.
data:
  genotypes: ../sample_data/cross/genotypes.csv
  phenotypes: ../sample_data/cross/phenotypes.csv
  map: ../sample_data/cross/map.csv
  traits: [trait1, trait2, trait3]
choose:
  weights: {trait1: 1, trait2: -0.5}
  limits: [trait3>=45]
  checks: [L001]
note: These data are simulated.
