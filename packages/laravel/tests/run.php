<?php

// Runs a script in a Laravel application that has the package. Usage: php run.php AUTOLOADER SCRIPT
// What the application reports and logs is printed.

declare(strict_types=1);

use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Application;
use Illuminate\Support\Facades\Facade;
use Illuminate\Support\Facades\Log;
use Revolution\Copilot\CopilotSdkServiceProvider;

error_reporting(E_ALL & ~E_DEPRECATED);
require $argv[1];

$package = json_decode(file_get_contents(__DIR__ . '/../composer.json'), true);
spl_autoload_register(function (string $class) use ($package): void {
    foreach ($package['autoload']['psr-4'] as $prefix => $folder) {
        if (str_starts_with($class, $prefix)) {
            require __DIR__ . "/../{$folder}" . substr($class, strlen($prefix)) . '.php';
        }
    }
});

$app = new Application(getcwd());
$app->instance('config', new Illuminate\Config\Repository());
Facade::setFacadeApplication($app);
$printer = new class {
    public function report(Throwable $error): void
    {
        echo 'reported: ', $error->getMessage(), "\n";
    }

    public function warning(string $message): void
    {
        echo 'logged: ', $message, "\n";
    }
};
$app->instance(ExceptionHandler::class, $printer);
Log::swap($printer);
array_map($app->register(...), [CopilotSdkServiceProvider::class, ...$package['extra']['laravel']['providers']]);

require $argv[2];
