from suresvm.cli.main import main

main()
