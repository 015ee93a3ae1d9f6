<?php

declare(strict_types=1);

// The environment is read only here, so that `php artisan config:cache` keeps these values.
return [
    // The tenter binary. Left out, it is looked for.
    'binary' => env('TENTER_BINARY'),

    // The token of the server that COPILOT_URL names.
    'token' => env('COPILOT_CONNECTION_TOKEN'),

    // Passed to tenter, and from there to the runtime.
    'env' => [
        'TENTER_RUNTIME' => env('TENTER_RUNTIME'),
        'TENTER_HOME' => env('TENTER_HOME'),
        'TENTER_POLICY' => env('TENTER_POLICY'),
        'COPILOT_GITHUB_TOKEN' => env('COPILOT_GITHUB_TOKEN'),
    ],
];
