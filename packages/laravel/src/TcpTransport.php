<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Revolution\Copilot as Sdk;

final class TcpTransport extends Sdk\Transport\TcpTransport
{
    /** The SDK starts its transport twice, and never closes the first socket. */
    public function start(): void
    {
        if (! is_resource($this->socket)) {
            parent::start();
        }
    }

    public function isOpen(): bool
    {
        return is_resource($this->socket) && ! feof($this->socket);
    }
}
