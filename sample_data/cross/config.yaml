# SIMULATED data, made by `qtlcli simulate cross --seed 1`. truth.csv lists the real loci.
# type: dh, lines: 150, markers: 224, chromosomes: 7, length: 160.0, traits: 3, loci: 6, heritability: 0.7, environments: 3, missing: 0.02
data:
  genotypes: genotypes.csv
  phenotypes: phenotypes.csv
  map: map.csv
seed: 1
note: These data are simulated.
