# The first job of docs/tutorial.md on the real DROPS maize. `python scripts/get_data.py drops` gets the data.
data:
  genotypes: ../data/drops/genotypes.csv.gz
  phenotypes: ../data/drops/plots.csv
  map: ../data/drops/map.csv
