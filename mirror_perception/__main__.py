import sys

from mirror_perception.cli.main import main

sys.exit(main())
