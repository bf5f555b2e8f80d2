# A SIMULATED barley-shaped cross. sample_data/cross/truth.csv lists its real loci.
data:
  genotypes: ../sample_data/cross/genotypes.csv
  phenotypes: ../sample_data/cross/phenotypes.csv
  map: ../sample_data/cross/map.csv
seed: 1
note: These data are simulated.
