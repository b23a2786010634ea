import sys

from mirror_perception.tools.main import main

sys.exit(main())
