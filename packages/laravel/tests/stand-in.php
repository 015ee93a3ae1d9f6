<?php

// Stands in for revolution/laravel-copilot-sdk where Packagist cannot be reached, on Debian's Laravel.
// It has the members that the package uses, and the SDK's habits that the package corrects: a hook
// gets an array, and its exception becomes no reply. It speaks the real protocol, to the real tenter.

declare(strict_types=1);

namespace {
    require 'Illuminate/autoload.php';
}

namespace Revolution\Copilot\Contracts {
    interface CopilotSession
    {
    }
}

namespace Revolution\Copilot\Enums {
    enum ConnectionState
    {
        case DISCONNECTED;
        case CONNECTED;
        case ERROR;
    }
}

namespace Revolution\Copilot\Exceptions {
    class JsonRpcException extends \Exception
    {
        /** @param int $code */
        public function __construct(public $code, string $message)
        {
            parent::__construct($message);
        }
    }
}

namespace Revolution\Copilot\Types {
    /** Takes any named arguments as its properties. */
    #[\AllowDynamicProperties]
    abstract class Fields implements \Illuminate\Contracts\Support\Arrayable
    {
        final public function __construct(mixed ...$fields)
        {
            array_walk($fields, fn (mixed $value, string $name) => $this->$name = $value);
        }

        /** @param array<string, mixed> $fields */
        public static function fromArray(array $fields): static
        {
            return new static(...$fields);
        }

        /** @return array<string, mixed> */
        public function toArray(): array
        {
            return get_object_vars($this);
        }
    }

    class SessionHooks extends Fields
    {
    }

    class SessionConfig extends Fields
    {
    }

    class SessionEvent extends Fields
    {
        public function type(): string
        {
            return $this->type;
        }

        public function content(): ?string
        {
            return $this->data['content'] ?? null;
        }
    }
}

namespace Revolution\Copilot\Types\Hooks {
    use Revolution\Copilot\Types\Fields;

    class PreToolUseHookInput extends Fields
    {
    }

    class PreToolUseHookOutput extends Fields
    {
    }

    class ErrorOccurredHookInput extends Fields
    {
        public string $error;
    }

    class ErrorOccurredHookOutput extends Fields
    {
    }
}

namespace Revolution\Copilot\Transport {
    class TcpTransport
    {
        protected mixed $socket = null;

        public function __construct(private string $host, private int $port)
        {
        }

        public function host(): string
        {
            return $this->host;
        }

        public function port(): int
        {
            return $this->port;
        }

        public function start(): void
        {
            $this->socket = stream_socket_client("tcp://{$this->host}:{$this->port}");
        }

        public function stop(): void
        {
            fclose($this->socket);
        }

        /** @return array{resource, resource} */
        public function streams(): array
        {
            return [$this->socket, $this->socket];
        }
    }
}

namespace Revolution\Copilot\Process {
    class ProcessManager
    {
        private mixed $process = null;
        protected mixed $stdin = null;
        protected mixed $stdout = null;

        /** @param array<string, string>|null $env */
        public function __construct(protected ?string $cliPath, protected ?array $env = null)
        {
        }

        public function start(): void
        {
            $this->startProcess();
        }

        public function stop(): void
        {
            proc_close($this->process);
        }

        public function isRunning(): bool
        {
            return proc_get_status($this->process)['running'];
        }

        /** @return array{resource, resource} */
        public function streams(): array
        {
            return [$this->stdin, $this->stdout];
        }

        protected function startProcess(): void
        {
            $command = [$this->cliPath, '--headless', '--stdio'];
            $env = array_merge(getenv(), $this->env ?? []);
            $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes, null, $env);
            [$this->stdin, $this->stdout] = $pipes;
        }
    }
}

namespace Revolution\Copilot {
    use Revolution\Copilot\Contracts\CopilotSession;
    use Revolution\Copilot\Enums\ConnectionState;
    use Revolution\Copilot\Types\{SessionConfig, SessionEvent, SessionHooks};

    class CopilotSdkServiceProvider extends \Illuminate\Support\ServiceProvider
    {
    }

    class Session implements CopilotSession
    {
        /** @var array<string, \Closure> */
        public array $hooks = [];
        /** @var array<string, SessionEvent> The latest of each type. */
        public array $events = [];

        public function __construct(private string $sessionId)
        {
        }

        public function id(): string
        {
            return $this->sessionId;
        }

        /** @param SessionHooks|array<string, \Closure>|null $hooks */
        public function registerHooks(SessionHooks|array|null $hooks): void
        {
            $this->hooks = collect($hooks)->all();
        }

        public function dispatchEvent(SessionEvent $event): void
        {
            $this->events[$event->type()] = $event;
        }
    }

    class Client
    {
        protected ?Process\ProcessManager $processManager = null;
        protected ?Transport\TcpTransport $transport = null;
        protected ConnectionState $state = ConnectionState::DISCONNECTED;
        protected ?string $connectionToken = null;
        /** @var array<string, Session> */
        protected array $sessions = [];

        /** @param array<string, ?string> $options */
        public function __construct(array $options = [])
        {
            if ($host = parse_url($options['cli_url'] ?? '', PHP_URL_HOST)) {
                $this->transport = new Transport\TcpTransport($host, parse_url($options['cli_url'], PHP_URL_PORT));
            } else {
                $this->processManager = app(Process\ProcessManager::class, ['cliPath' => $options['cli_path']]);
            }
        }

        public function start(): static
        {
            $this->state = ConnectionState::ERROR;
            ($this->transport ?? $this->processManager)->start();
            $this->request('connect', ['token' => $this->connectionToken]);
            $this->state = ConnectionState::CONNECTED;

            return $this;
        }

        public function stop(): void
        {
            ($this->transport ?? $this->processManager)->stop();
        }

        /** @param SessionConfig|array<string, mixed> $config */
        public function createSession(SessionConfig|array $config): CopilotSession
        {
            $hooks = collect($config)->get('hooks');
            $options = ['model' => env('COPILOT_MODEL'), 'hooks' => (bool) $hooks, 'requestPermission' => true];
            $id = $this->request('session.create', $options)['sessionId'];
            $this->sessions[$id] = app(Session::class, ['sessionId' => $id]);
            $this->sessions[$id]->registerHooks($hooks);

            return $this->sessions[$id];
        }

        public function turn(Session $session, string $prompt): ?SessionEvent
        {
            $this->request('session.send', ['sessionId' => $session->id(), 'prompt' => $prompt]);
            while (! isset($session->events['session.idle'])) {
                $this->receive();
            }
            $this->request('session.destroy', ['sessionId' => $session->id()]);

            return $session->events['assistant.message'] ?? null;
        }

        /** @param array<string, mixed> $params */
        private function request(string $method, array $params): mixed
        {
            $this->send(['id' => $method, 'method' => $method, 'params' => (object) array_filter($params)]);
            do {
                $reply = $this->receive();
            } while (($reply['id'] ?? null) !== $method);

            return $reply['result'] ?? throw new Exceptions\JsonRpcException(
                $reply['error']['code'],
                $reply['error']['message'],
            );
        }

        /** @param array<string, mixed> $message */
        private function send(array $message): void
        {
            $body = json_encode(['jsonrpc' => '2.0'] + $message, JSON_THROW_ON_ERROR);
            [$output] = ($this->transport ?? $this->processManager)->streams();
            fwrite($output, 'Content-Length: ' . strlen($body) . "\r\n\r\n" . $body);
        }

        /** @return array<string, mixed> */
        private function receive(): array
        {
            [, $input] = ($this->transport ?? $this->processManager)->streams();
            $header = fgets($input) ?: throw new \RuntimeException('The SDK would time out here.');
            $message = json_decode(stream_get_contents($input, 2 + (int) explode(':', $header)[1]), true);
            $params = $message['params'] ?? [];
            $session = $this->sessions[$params['sessionId'] ?? ''] ?? null;
            if (isset($params['hookType'])) {
                try {
                    $hook = $session->hooks['on' . ucfirst($params['hookType'])] ?? fn () => null;
                    $output = $hook($params['input'], []);
                } catch (\Throwable) {
                    $output = null;
                }
                $this->send(['id' => $message['id'], 'result' => ['output' => $output]]);
            } elseif (isset($params['event'])) {
                $session?->dispatchEvent($event = SessionEvent::fromArray($params['event']));
                if ($event->type() === 'permission.requested') {
                    $answer = ['requestId' => $event->data['requestId'], 'result' => ['kind' => 'approve-once']];
                    $method = 'session.permissions.handlePendingPermissionRequest';
                    $answer['sessionId'] = $params['sessionId'];
                    $this->send(['id' => 0, 'method' => $method, 'params' => $answer]);
                }
            }

            return $message;
        }
    }
}

namespace Revolution\Copilot\Facades {
    use Revolution\Copilot\Client;
    use Revolution\Copilot\Types\{SessionConfig, SessionEvent};

    class Copilot
    {
        private static ?Client $client = null;

        /** @param SessionConfig|array<string, mixed> $config */
        public static function run(string $prompt, SessionConfig|array $config = []): ?SessionEvent
        {
            $options = ['cli_url' => env('COPILOT_URL'), 'cli_path' => env('COPILOT_CLI_PATH', 'copilot')];
            self::$client ??= app(Client::class, ['options' => $options])->start();

            return self::$client->turn(self::$client->createSession($config), $prompt);
        }
    }
}
