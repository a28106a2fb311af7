from tagctl.cli.main import main

main()
