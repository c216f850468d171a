/* A training log in C, with no Arrow library.
 *
 *     training_log PATH EPOCHS [EPOCH]
 *
 * Fits a line to some points, and commits one nested record for each epoch until PATH has EPOCHS of
 * them. Stop it at any instant and run it again: it goes on from the weights that it logged last.
 * It then prints one epoch, by default the last. */
#include <stdio.h>
#include <stdlib.h>

#include <batten/batten.h>

enum { INPUTS = 3, OUTPUTS = 2, SAMPLES = 8 };

typedef struct model {
    float matrix[OUTPUTS][INPUTS];
    float bias[OUTPUTS];
} model;

static batten_error err;

/* Exiting with a writer open is as safe as a crash: every commit stays. */
static void check(batten_status status) {
    if (status == BATTEN_OK) return;
    (void)fprintf(stderr, "training_log: %s\n", err.message);
    exit(EXIT_FAILURE);
}

/* One pass of gradient descent over the corners of a cube. Returns the mean squared error. */
static double train(model *weights) {
    static const model truth = {{{1, -2, 3}, {0.5F, 0, -1}}, {4, -4}};
    double loss = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        float x[INPUTS];
        for (int i = 0; i < INPUTS; i++) x[i] = (sample >> i & 1) ? 1.0F : -1.0F;
        for (int out = 0; out < OUTPUTS; out++) {
            float miss = weights->bias[out] - truth.bias[out];
            for (int i = 0; i < INPUTS; i++)
                miss += (weights->matrix[out][i] - truth.matrix[out][i]) * x[i];
            for (int i = 0; i < INPUTS; i++) weights->matrix[out][i] -= 0.02F * miss * x[i];
            weights->bias[out] -= 0.02F * miss;
            loss += miss * miss / (SAMPLES * OUTPUTS);
        }
    }
    return loss;
}

/* The builder keeps its first error for batten_writer_append() to report. */
static void describe_epoch(batten_builder *record, int64_t epoch, double loss,
                           const model *weights) {
    static const int64_t shape[] = {OUTPUTS, INPUTS};
    batten_builder_begin_record(record);
    batten_builder_int(batten_builder_key(record, "epoch"), epoch);
    batten_builder_float(batten_builder_key(record, "loss"), loss);
    batten_builder_begin_record(batten_builder_key(record, "weights"));
    batten_builder_tensor(batten_builder_key(record, "matrix"), BATTEN_DTYPE_FLOAT32, 2, shape,
                          weights->matrix);
    batten_builder_tensor(batten_builder_key(record, "bias"), BATTEN_DTYPE_FLOAT32, 1, shape,
                          weights->bias);
    batten_builder_end(record);
    batten_builder_end(record);
}

static void copy_floats(batten_value record, const char *name, void *into, int count) {
    batten_value field;
    batten_tensor tensor; /* A view of the file. */
    check(batten_value_get_field(record, name, &field, &err));
    check(batten_value_tensor(field, &tensor, &err));
    if (batten_tensor_size(&tensor) != count) {
        (void)fputs("training_log: the file is the log of another model\n", stderr);
        exit(EXIT_FAILURE);
    }
    check(batten_tensor_copy(&tensor, BATTEN_DTYPE_FLOAT32, NULL, into, (size_t)count, &err));
    batten_owner_release(tensor.owner);
}

/* Reads that epoch and no other, and returns its loss. */
static double fetch_epoch(const char *path, int64_t epoch, model *weights) {
    batten_dataset *run;
    batten_array *row;
    check(batten_dataset_open(path, NULL, &run, &err));
    check(batten_dataset_row(run, epoch, &row, &err));
    batten_dataset_release(run);

    batten_value record = batten_array_at(row, 0), stored;
    check(batten_value_get_field(record, "weights", &stored, &err));
    copy_floats(stored, "matrix", weights->matrix, OUTPUTS * INPUTS);
    copy_floats(stored, "bias", weights->bias, OUTPUTS);
    double loss;
    check(batten_value_get_float(batten_value_field(record, "loss"), &loss, &err));
    batten_array_release(row);
    return loss;
}

int main(int count, char **words) {
    if (count < 3 || count > 4) {
        (void)fputs("usage: training_log PATH EPOCHS [EPOCH]\n", stderr);
        return 2;
    }
    const char *path = words[1];
    int64_t epochs = strtoll(words[2], NULL, 10);
    int64_t shown = count > 3 ? strtoll(words[3], NULL, 10) : epochs - 1;

    batten_writer *log;
    batten_builder *record;
    check(batten_writer_open(path, NULL, &log, &err));
    check(batten_builder_new(&record, &err));
    model weights = {0};
    int64_t logged = batten_writer_num_rows(log);
    if (logged > 0) {
        (void)fetch_epoch(path, logged - 1, &weights);
        printf("resuming after %lld epochs\n", (long long)logged);
    }
    for (int64_t epoch = logged; epoch < epochs; epoch++) {
        double loss = train(&weights);
        describe_epoch(record, epoch, loss, &weights);
        check(batten_writer_append(log, record, &err)); /* Durable once this returns. */
    }
    batten_builder_free(record);
    check(batten_writer_close(log, &err));

    double loss = fetch_epoch(path, shown, &weights);
    printf("epoch %lld: loss %.3g, matrix[0] = [%.4f, %.4f, %.4f]\n", (long long)shown, loss,
           weights.matrix[0][0], weights.matrix[0][1], weights.matrix[0][2]);
    return EXIT_SUCCESS;
}
