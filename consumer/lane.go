package consumer

const window = 256
