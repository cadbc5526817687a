from hwflow.cli.main import main

main()
