# The family study at full size, on SIMULATED data that resemble GAW14's. The real data are confidential.
#   qtlcli simulate families -c configs/gaw14_like.yaml -o data/gaw14_like
#   qtlcli adtree-score -c configs/gaw14_like.yaml -o results/gaw14_like/scores
#   qtlcli linkage -c configs/gaw14_like.yaml --phenotypes results/gaw14_like/scores/scores.csv -o results/gaw14_like/scan
data:
  genotypes: ../data/gaw14_like/genotypes.csv
  phenotypes: ../data/gaw14_like/phenotypes.csv
  map: ../data/gaw14_like/map.csv
  population: population
adtree:
  label: affected
  repeats: 10
  folds: 10
linkage:
  statistic: he  # the study's. The default, auto, has more power
  hwe: 0.01
  pair_weights: 2/n
  loci: ["1:169.6", "3:296", "5:5", "9:5.8"]  # the planted ones, as in the study's Table 3
note: These families are simulated, to resemble GAW14's.
