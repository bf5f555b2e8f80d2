# The family study on the small SIMULATED sample.
#   qtlcli adtree-score -c configs/families.yaml -o results/families/scores
#   qtlcli linkage -c configs/families.yaml --phenotypes results/families/scores/scores.csv -o results/families/scan
data:
  genotypes: ../sample_data/families/genotypes.csv
  phenotypes: ../sample_data/families/phenotypes.csv
  map: ../sample_data/families/map.csv
  population: population
adtree:
  label: affected
families:  # how the sample was made: qtlcli simulate families -c configs/families.yaml
  populations: 1
  families: 120
  pedigrees: 0
  markers: 300
  missing: 0.01
note: These data are simulated.
