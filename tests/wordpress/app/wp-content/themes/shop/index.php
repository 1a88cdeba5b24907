<?php

declare(strict_types=1);

// WordPress needs a theme, and a theme needs this file.
