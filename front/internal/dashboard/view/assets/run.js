// Enhances the Run form, which also works without this file.
const form = document.getElementById("run-form");
const { files: fileInput, idempotencyKey } = form.elements;

// Back can restore a form whose key is used. Submitting that form is a deliberate second run.
addEventListener("pageshow", (event) => {
  if (event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
    idempotencyKey.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
});

// A browser's own escapes in a file name are ambiguous: it writes a quote as %22, but does not escape %.
form.addEventListener("formdata", ({ formData }) => {
  if (!fileInput?.files.length) return;
  formData.delete("files");
  formData.append("encodedFileNames", "true");
  for (const file of fileInput.files) formData.append("files", file, encodeURIComponent(file.name));
});

// Rejects oversized files before their upload.
fileInput?.addEventListener("change", () => {
  const maxBytes = Number(fileInput.dataset.maxBytes ?? Infinity);
  const totalBytes = [...fileInput.files].reduce((sum, file) => sum + file.size, 0);
  const message = `The files have ${totalBytes} bytes, over the task's files.maxSize of ${maxBytes} bytes; choose smaller files.`;
  fileInput.setCustomValidity(totalBytes > maxBytes ? message : "");
});
