from compactor.cli import main

raise SystemExit(main())
