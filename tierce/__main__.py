from tierce.cli import main

main(prog_name="tierce")
