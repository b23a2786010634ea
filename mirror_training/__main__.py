import sys

from mirror_training.cli.main import main

sys.exit(main())
