from qtlcli.cli import main

main()
