"""The names that people use for the shipped chips and links. Data keeps their files' names."""

NAMES = {
    "802154": "IEEE 802.15.4",
    "ble": "Bluetooth LE",
    "lorawan": "LoRaWAN",
    "ltem": "LTE-M",
    "nbiot": "NB-IoT",
    "thread": "Thread",
    "tsch": "6TiSCH",
    "wifi": "Wi-Fi",
    "esp32": "ESP32",
    "esp32c3": "ESP32-C3",
    "linux": "Linux",
    "nrf51822": "nRF51822",
    "nrf52840": "nRF52840",
    "nrf9160": "nRF9160",
    "stm32f103": "STM32F103",
}


def place_name(name: str) -> str:
    """A chip's or a link's name. A user's own keeps the name that it has."""
    return NAMES.get(name, name)
