/* What card.cu, the real GPU behind support/device.h, gives to install.c. */
#ifndef TESTS_GPU_CARD_H
#define TESTS_GPU_CARD_H

/* Ends all views: what the test wrote through them goes to the GPU. */
void card_upload(void);

#endif
