from rltoolkit.cli import main

main()
